"""The inside of a job's own process."""

import io
import multiprocessing
import os
import signal
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection

from hotwash.analyses.model_file import to_bytes
from hotwash.analyses.running import run
from hotwash.errors import HotwashError, Unavailable
from hotwash.jobs.inputs import JobInput, load_input
from hotwash.jobs.messages import Failure, Setback, Step
from hotwash.learning.devices import choose_device
from hotwash.progress import Progress
from hotwash.schemas.base import validated
from hotwash.schemas.registry import analysis_of
from hotwash.store.database import Database
from hotwash.store.leases import Claim, Outcome
from hotwash.store.models import NewVersion

_NICENESS = 10
"""The default of `nice`. Scores and experts' clicks come before any job."""


def main(database_url: str, claim: Claim, pipe: Connection) -> None:
    """Run the job of `claim`, and send its steps and then its ending down `pipe`."""
    # The worker decides when a job stops.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    os.nice(_NICENESS)
    threading.Thread(target=_die_with_worker, daemon=True).start()
    with suppress(BrokenPipeError):
        ending = _ending(database_url, claim, lambda share, step: pipe.send(Step(share, step)))
        pipe.send(ending)


def send_device(use_gpu: bool, pipe: Connection) -> None:
    """Send the name of the GPU that jobs would use, or `cpu`. Only `use_gpu` looks for one."""
    device = "cpu"
    if use_gpu and choose_device("auto") == "cuda":
        import torch

        device = torch.cuda.get_device_name()
    pipe.send(device)


def _ending(database_url: str, claim: Claim, progress: Progress) -> Outcome | Setback | Failure:
    try:
        return _analyse(database_url, claim, progress)
    except Unavailable as error:
        return Setback(str(error))
    except HotwashError as error:
        return Failure(str(error))
    except Exception as error:
        fault = f"Hotwash met an error of its own ({type(error).__name__}: {error})."
        return Failure(fault, traceback.format_exc())


def _analyse(database_url: str, claim: Claim, progress: Progress) -> Outcome:
    analysis = analysis_of(claim.kind)
    params = validated(analysis.params_schema, claim.params)
    progress(0.0, "Reading the runs")
    db = Database(database_url)
    table, params, further = load_input(db, JobInput.model_validate(claim.input), params)
    db.close()
    result = run(analysis, table, params, progress, **further)
    parquet = io.BytesIO()
    if result.table is not None:
        result.table.write_parquet(parquet)
    model = None
    if result.model is not None:
        fields = [feature.name for feature in result.model.features]
        model = NewVersion(to_bytes(result.model), result.model.kind, fields)
    report = result.report
    return Outcome(report.answer, report.model_dump_json(), parquet.getvalue() or None, model)


def _die_with_worker() -> None:
    worker = multiprocessing.parent_process()
    if worker is not None:
        worker.join()
        os._exit(1)
