import json
import socket
from contextlib import contextmanager
from http.client import parse_headers

from tests.scorer.rig import ADMIN_TOKEN, TRACK, post


@contextmanager
def connection(scorer):
    address = scorer.base_url.host, scorer.base_url.port
    with socket.create_connection(address, 60) as link, link.makefile("rb") as stream:
        yield link, stream


def request(rows, token=ADMIN_TOKEN, extra=""):
    body = json.dumps({"rows": rows})
    head = f"Host: scorer\r\nAuthorization: Bearer {token}\r\nContent-Length: {len(body)}\r\n"
    return f"POST /v1/models/air/score HTTP/1.1\r\n{head}{extra}\r\n{body}".encode()


def reply(stream):
    status, headers = int(stream.readline().split()[1]), parse_headers(stream)
    return status, stream.read(int(headers.get("content-length", 0)))


def test_the_express_answer_is_byte_for_byte_the_routes_answer(scorer):
    rows = [TRACK, {"id": 1}, TRACK | {"speed": 9999, "id": "T"}, TRACK | {"kind": None}]
    routed, fast = post(scorer, rows, explain=False), post(scorer, rows)
    assert ("x-request-id" in routed.headers, "x-request-id" in fast.headers) == (True, False)
    assert fast.content == routed.content
    assert set(fast.headers) == set(routed.headers) - {"x-request-id"}


def test_pipelined_requests_are_answered_in_order_whichever_way_each_goes(scorer):
    one, many = [TRACK], [TRACK] * 3000
    sent = [request(one), request(one, "wrong"), request(one), request(many), request(one * 2)]
    with connection(scorer) as (link, stream):
        link.sendall(b"".join(sent))
        replies = [reply(stream) for _ in sent]
    counts = [(status, len(json.loads(body).get("results", []))) for status, body in replies]
    assert counts == [(200, 1), (401, 0), (200, 1), (200, 3000), (200, 2)]


def test_a_connection_keeps_no_right_from_its_last_request(scorer):
    with connection(scorer) as (link, stream):
        for token, status in [(ADMIN_TOKEN, 200), ("", 401), (ADMIN_TOKEN, 200)]:
            link.sendall(request([TRACK], token))
            assert reply(stream)[0] == status


def test_a_request_in_chunks_is_answered(scorer):
    body = json.dumps({"rows": [TRACK]}).encode()
    response = scorer.post("/v1/models/air/score", content=(bytes([byte]) for byte in body))
    assert response.content == post(scorer, [TRACK]).content


def test_expect_and_close_are_honoured(scorer):
    head, _, body = request([TRACK], extra="Expect: 100-continue\r\n").partition(b"\r\n\r\n")
    with connection(scorer) as (link, stream):
        link.sendall(head + b"\r\n\r\n")
        assert reply(stream)[0] == 100
        link.sendall(body)
        assert reply(stream)[0] == 200
        link.sendall(request([TRACK], extra="Connection: close\r\n"))
        assert reply(stream)[0] == 200
        assert stream.read() == b""
