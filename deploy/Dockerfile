# `--target service` builds the orchestrator, the scorer and the miner; `--target trainer` adds torch.
FROM python:3.14-slim-trixie AS python
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONUNBUFFERED=1

FROM python AS wheel
WORKDIR /source
COPY pyproject.toml README.md ./
COPY shared shared
COPY services services
RUN pip wheel --no-deps --wheel-dir /wheel .

FROM python AS libraries
COPY requirements /requirements
RUN pip install --no-deps --requirement /requirements/base.txt \
    && useradd --uid 10001 --create-home hotwash \
    && install --directory --owner hotwash --mode 700 /state
ENV HOTWASH_DIR=/state NUMBA_CACHE_DIR=/state/numba
WORKDIR /state

FROM libraries AS trainer
RUN pip install --requirement /requirements/torch.txt --constraint /requirements/base.txt
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-deps /wheel/*.whl
USER 10001

FROM libraries AS service
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-deps /wheel/*.whl
USER 10001
