from hotwash.reports.traffic import WINDOW_S, TrafficWindow, traffic_block


def metrics(quick, slow, failed):
    answered = quick + slow
    return f"""
hotwash_scorer_requests_total{{status="200"}} {answered - failed}
hotwash_scorer_requests_total{{status="503"}} {failed}
hotwash_scorer_request_seconds_bucket{{le="0.001"}} {quick}
hotwash_scorer_request_seconds_bucket{{le="0.1"}} {answered}
hotwash_scorer_request_seconds_bucket{{le="+Inf"}} {answered}
hotwash_scorer_database_up 1.0
"""


def test_recent_figures_count_only_what_came_between_the_readings():
    window = TrafficWindow()
    assert window.add(metrics(1000, 0, 0), now=0).recent.latency(0.5) is None
    traffic = window.add(metrics(1010, 30, 4), now=10)
    recent = traffic.recent
    assert (recent.requests, traffic.seconds) == (40, 10)
    assert (recent.share(500), recent.share(400)) == (0.1, 0)
    assert (recent.latency(0.5), traffic.total.latency(0.5)) == ("≤ 100 ms", "≤ 1 ms")


def test_old_readings_and_those_before_a_restart_are_dropped():
    window = TrafficWindow()
    for now in (0, 30):
        window.add(metrics(now, 0, 0), now)
    assert window.add(metrics(99, 0, 0), WINDOW_S + 10).seconds == WINDOW_S - 20
    assert window.add(metrics(5, 0, 0), WINDOW_S + 12).seconds == 0


def test_a_terminal_gets_the_rate_latency_and_errors():
    window = TrafficWindow()
    assert "No request" in traffic_block(window.add(metrics(1000, 0, 0), now=0)).text
    assert traffic_block(window.add(metrics(1030, 10, 4), now=10)).text == (
        "4.0 requests a second over 10 s, median ≤ 1 ms, 99th percentile ≤ 100 ms, "
        "0.0% refused, 10.0% errors."
    )
