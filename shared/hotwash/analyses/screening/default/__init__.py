"""The default method. `fitting.fit` runs these steps on every split:

1. `points` averages each scenario's replicates.
2. `proposals` has gated networks and boosted trees propose factors.
3. `confirmation` keeps those that a Gaussian process's `evidence` supports, and `proxies` drops
   any that only fills another's blanks.
4. `contrasts` tests a factor directly where scenarios differ in it alone.
5. `holdout` and `trends` test weak factors on tables too large for the process.
6. `members` fits the surrogate's models, with `warping` for a process, and `blending` weights them.

`selection` ties steps 2 to 5 together.
"""
