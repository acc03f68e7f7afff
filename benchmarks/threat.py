"""Threat models beside XGBoost, a random forest and ONNX Runtime.

small, medium: error and coverage with 60 and 1,000 training rows, on the tables in --data
large:         the same with 100,000 rows of generated tables
fit:           the time to fit, on the tables in --data, or on --rows of each generated shape
predict:       the speed of `predict` on one XGBoost model's trees
outputs:       what a score and its interval cost with the default model
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
import xgboost
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor

from benchmarks import shapes
from benchmarks.harness import arguments, print_table, side_by_side
from hotwash import ThreatModel, read_table
from hotwash.demo import tracks
from hotwash.tables.matrix import to_matrix

# Enough test rows to give an MAE to about 2%.
TESTED = 2000
# From this many training rows, the slow peers are left out and XGBoost is tuned on one fold.
LARGE = 10_000
BLANKS = ("one blank", "a third blank")


def real_tables(folder: Path, targets: dict[str, int]) -> Iterator[tuple[str, pl.DataFrame]]:
    """One table for each numeric target, with that target last and the others left out."""
    for path in sorted(folder.glob("*.csv")):
        frame = read_table(path)
        count = targets.get(path.stem, 1)
        for target in frame.columns[-count:]:
            if frame[target].dtype.is_numeric():
                name = path.stem if count == 1 else f"{path.stem}: {target}"
                yield name, frame.select(*frame.columns[:-count], target).drop_nulls(target)


def generated_tables(rows: int) -> Iterator[tuple[str, pl.DataFrame]]:
    x, y = make_friedman1(rows, 10, noise=1.0, random_state=0)
    yield "Friedman 1", pl.from_numpy(x).with_columns(y=y)
    rng = np.random.default_rng(0)
    steps = (x[:, :8] > rng.random(8)) @ (2 ** np.arange(8))
    yield "thresholds", pl.from_numpy(x).with_columns(y=rng.normal(size=256)[steps] + y / 20)
    yield "air tracks", tracks.generate(rows=rows).drop("id")


def tuned_xgboost(x: np.ndarray, y: np.ndarray, depth: int) -> Callable[[np.ndarray], np.ndarray]:
    """The tree count comes from five folds, or from one of them when rows are plentiful."""
    settings = {"eta": 0.1, "max_depth": depth, "nthread": 1}
    data = xgboost.DMatrix(x, y)
    rows = np.arange(len(y))
    folds = [(rows[rows % 5 != k], rows[rows % 5 == k]) for k in range(5 if len(y) < LARGE else 1)]
    count = len(xgboost.cv(settings, data, 3000, folds=folds, early_stopping_rounds=50))
    return xgboost.train(settings, data, count).inplace_predict


def one_hot(inputs: pl.DataFrame) -> np.ndarray:
    categorical = [column.name for column in inputs if not column.dtype.is_numeric()]
    return (inputs.to_dummies(categorical) if categorical else inputs).cast(pl.Float64).to_numpy()


def peers(frame: pl.DataFrame, rows: int) -> dict[str, np.ndarray]:
    """Each peer's scores for the rows after the first `rows`."""
    x = one_hot(frame[:, :-1])
    y = frame[:rows, -1].to_numpy()
    scores = {f"XGBoost {depth}": tuned_xgboost(x[:rows], y, depth)(x[rows:]) for depth in (3, 6)}
    if rows < LARGE:
        scores["forest"] = RandomForestRegressor(random_state=0).fit(x[:rows], y).predict(x[rows:])
    return scores


def trial(frame: pl.DataFrame, rows: int, seed: int) -> dict[str, float]:
    """Each model's MAE, and our intervals' coverage, for one random choice of training rows."""
    rng = np.random.default_rng(seed)
    frame = frame[rng.permutation(frame.height)[: rows + max(TESTED, rows // 5)]]
    train = frame[:rows]
    test = frame[rows:, :-1]
    truth = frame[rows:, -1].to_numpy()
    model = ThreatModel().fit(train, frame.columns[-1]).model_
    matrix = to_matrix(test, model.features)
    scores = {"default": model.scores(matrix)} | peers(frame, rows)
    if rows < LARGE:
        paper = ThreatModel("paper").fit(train, frame.columns[-1]).model_
        scores["paper"] = paper.scores(matrix)
    found = {name: float(np.abs(each - truth).mean()) for name, each in scores.items()}
    draws = rng.random(matrix.shape)
    masks = (draws < 0, draws == draws.min(axis=1, keepdims=True), draws < 1 / 3)
    for name, mask in zip(("coverage", *BLANKS), masks, strict=True):
        low, high = model.intervals(np.where(mask, np.nan, matrix), 0.9).T
        found[name] = float(((low <= truth) & (truth <= high)).mean())
    return found


def accuracy(tables: Iterator[tuple[str, pl.DataFrame]], rows: int, seeds: int) -> None:
    results = {}
    for name, frame in tables:
        if frame.height >= rows + 30:
            trials = pl.DataFrame([trial(frame, rows, seed) for seed in range(seeds)])
            results[name] = trials.mean().row(0, named=True)
    shares = ["coverage", *BLANKS]
    columns: dict[str, list[float]] = defaultdict(list)
    for found in results.values():
        for name, value in found.items():
            if name != "default":
                key = name if name in shares else f"MAE ÷ {name}"
                columns[key].append(value if name in shares else found["default"] / value)
    for name, values in columns.items():
        values.append(float(np.mean(values) if name in shares else np.exp(np.log(values).mean())))
    print_table(["Table", *columns], zip([*results, "all"], *columns.values(), strict=True))


def shaped_tables(rows: int | None) -> Iterator[tuple[str, pl.DataFrame]]:
    for name, shape in shapes.SHAPES.items():
        frame = shapes.generate(shape, min(rows or shape.small, shape.large))
        yield name, frame.drop("level", "verdict")


def fit_speed(tables: Iterator[tuple[str, pl.DataFrame]]) -> None:
    """Processor seconds, so that neither side gains from a second core."""

    def seconds(call: Callable, *given: object) -> float:
        start = time.process_time()
        call(*given)
        return time.process_time() - start

    def line(name: str, frame: pl.DataFrame) -> tuple:
        target = frame.columns[-1]
        fit = seconds(ThreatModel().fit, frame, target)
        report = seconds(ThreatModel().fit_report, frame, target)
        peer = seconds(tuned_xgboost, one_hot(frame[:, :-1]), frame[target].to_numpy(), 6)
        return name, frame.height, frame.width - 1, fit, report, peer, peer / fit, peer / report

    line("warm-up", tracks.generate().drop("id"))
    times = ["fit, s", "fit_report, s", "XGBoost, s", "x fit", "x fit_report"]
    print_table(["Table", "Rows", "Columns", *times], (line(*table) for table in tables))


def microseconds(calls: dict[str, Callable], rows: np.ndarray) -> dict[str, float]:
    """Each call's time for a row. A turn repeats the call, on other rows if there is only one."""
    repeats = max(1, 2000 // len(rows[0]))
    batches = [rows[index % len(rows)] for index in range(repeats)]
    turns = {name: lambda call=call: [call(b) for b in batches] for name, call in calls.items()}
    return {k: 1e6 * s / repeats / len(rows[0]) for k, s in side_by_side(turns, rounds=7).items()}


def predict_speed() -> None:
    import onnxruntime
    from onnxmltools import convert_xgboost
    from onnxmltools.convert.common.data_types import FloatTensorType

    lines = []
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    for width in (6, 20, 50):
        x, y = make_friedman1(100_000, width, noise=1.0, random_state=0)
        x = x.astype(np.float32)
        settings = {"eta": 0.1, "max_depth": 6, "nthread": 1}
        booster = xgboost.train(settings, xgboost.DMatrix(x[:10_000], y[:10_000]), 100)
        graph = convert_xgboost(booster, initial_types=[("x", FloatTensorType([None, width]))])
        session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
        calls = {
            "Hotwash": ThreatModel.from_xgboost(booster).predict,
            "XGBoost": booster.inplace_predict,
            "ONNX": lambda rows, session=session: session.run(None, {"x": rows}),
        }
        assert np.array_equal(calls["Hotwash"](x), booster.inplace_predict(x))
        for rows in (1, 100, 100_000):
            ours, *others = microseconds(calls, x.reshape(-1, rows, width)).values()
            lines.append((width, rows, ours, *others, *(other / ours for other in others)))
    columns = ["Hotwash", "inplace_predict", "ONNX Runtime"]
    print_table(
        ["Columns", "Rows", *(f"{c}, µs a row" for c in columns), "x XGBoost", "x ONNX"], lines
    )


def outputs_speed() -> None:
    lines = []
    for trained_on in (75, 1000):
        start = time.perf_counter()
        model = ThreatModel().fit(tracks.generate(rows=trained_on), "threat").model_
        seconds = time.perf_counter() - start
        matrix = np.ascontiguousarray(to_matrix(tracks.generate(1, 2000), model.features))
        for rows in (1, 100):
            calls = {"outputs": model.outputs, "explain": model.explain}
            times = microseconds(calls, matrix.reshape(-1, rows, 6))
            lines.append((trained_on, seconds, rows, *times.values()))
    print_table(["Trained on", "Fit, s", "Rows", "outputs, µs a row", "explain, µs a row"], lines)


def main() -> None:
    parser = arguments(__doc__, ["small", "medium", "large", "fit", "predict", "outputs"])
    parser.add_argument("--rows", type=int, help="another number of training rows")
    parser.add_argument("--seeds", type=int, default=5, help="choices of training rows")
    parser.add_argument(
        "--targets", nargs="*", default=[], metavar="TABLE=N", help="tables with several targets"
    )
    given = parser.parse_args()
    targets = {name: int(count) for name, count in (t.split("=") for t in given.targets)}
    if given.part == "fit":
        fit_speed(real_tables(given.data, targets) if given.data else shaped_tables(given.rows))
    elif given.part in ("small", "medium"):
        if given.data is None:
            parser.error("this part needs --data")
        rows = given.rows or (60 if given.part == "small" else 1000)
        accuracy(real_tables(given.data, targets), rows, given.seeds)
    elif given.part == "large":
        accuracy(generated_tables(120_000), 100_000, seeds=1)
    else:
        {"predict": predict_speed, "outputs": outputs_speed}[given.part]()


if __name__ == "__main__":
    main()
