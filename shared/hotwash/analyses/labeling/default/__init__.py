"""The default method: a Gaussian-process classifier beside extra trees and a random forest."""
