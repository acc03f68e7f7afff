"""Sends requests by their route's template, and times each beside the plain server."""

import re
import statistics
import sys
from collections import defaultdict

import httpx

from benchmarks.sweep.timing import Timing, watched
from tests.suite.processes import TOKEN

READS = 3


class Visitor:
    def __init__(self, stage):
        self.stage, self.places = stage, {}
        self.visited = set()
        self._http = httpx.Client(timeout=600, trust_env=False)
        self._taken = defaultdict(list)

    def send(self, route, case="", peer=None, service="orchestrator", peer_body=None, **options):
        """`route` is like `GET /v1/jobs/{job_id}`, and `places` fills it. `options` are httpx's."""
        method, template = route.split()
        services = self.stage.services
        url = (services.scorer_url if service == "scorer" else services.url) + self.path(template)
        options["headers"] = {"Authorization": f"Bearer {TOKEN}"} | options.get("headers", {})
        with watched(lambda: [services.running[service]]) as ours:
            answer = self._http.request(method, url, **options)
        if answer.is_error:
            print(
                f"{route} {case} answered {answer.status_code}: {answer.text[:300]}",
                file=sys.stderr,
            )
            return answer
        if peer is None:
            peer, options = "/floor", {"params": {"size": len(answer.content)}}
        with watched(list) as theirs:
            options |= {"json": peer_body} if peer_body else {}
            self.ask_peer(method, peer, **options)
        self.visited.add((service, route))
        name = " ".join(filter(None, [service == "scorer" and "scorer", route, case]))
        self._taken[name].append((ours.seconds, ours.megabytes, theirs.seconds))
        return answer

    def repeat(self, route, *arguments, **options):
        """Send a request that changes nothing a few times, for a first time and a usual one."""
        return [self.send(route, *arguments, **options) for _ in range(READS)][-1]

    def ask_peer(self, method, path, **options):
        self._http.request(method, self.stage.peer_url + path, **options).raise_for_status()

    def path(self, template):
        """A `{name}` is that of the dataset, campaign, model or token that the path is about."""
        about = re.sub(r"/(\w+)/\{name\}", r"/\1/{\1}", template)
        return about.format_map(self.places)

    def close(self):
        self._http.close()

    def timings(self):
        for name, taken in self._taken.items():
            ours, megabytes, theirs = zip(*taken, strict=True)
            usual = [statistics.median(times[1:] or times) for times in (ours, theirs)]
            yield Timing("HTTP", name, usual[0], max(megabytes), usual[1], first=ours[0])
