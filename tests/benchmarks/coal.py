"""The coal plugins' accuracy on unseen counties, and their speed in CPU time.

Run it as `OPENBLAS_NUM_THREADS=1 python tests/benchmarks/coal.py $SOFTSENSE_DATA [PART...]`, where a part is
elements, slagging, efficiency or speed. Each fold's model is trained by `softsense train` and asked through
`softsense.predict`, so the figures are those of the product.
"""

import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import GroupKFold

import softsense

DATA = Path(sys.argv[1]) / "coal"
SCRATCH = tempfile.TemporaryDirectory()
ELEMENTS = ["carbon", "hydrogen", "nitrogen", "oxygen"]
PROXIMATE = ["moisture", "ash", "volatile_matter"]
OXIDES = ["sio2", "al2o3", "fe2o3", "cao", "mgo", "na2o", "k2o", "tio2"]
OPERATION = {"flue_temp": 135.0, "air_temp": 25.0, "flue_o2": 4.5}


@cache
def folds(plugin, name):
    """The table, and for each of five folds its rows and a model that has not seen their counties."""
    table = pl.read_csv(DATA / name, infer_schema_length=None)
    found = []
    for number, (fitted, held) in enumerate(GroupKFold(5).split(table, groups=table["county"])):
        model = Path(SCRATCH.name, f"{plugin}-{number}.json")
        table[fitted].write_csv(model.with_suffix(".csv"))
        train = ["train", plugin, model.with_suffix(".csv"), "--group", "county", "-o", model]
        subprocess.run([sys.executable, "-m", "softsense", *train], check=True, capture_output=True)
        found.append((held, model))
    return table, found


def held_out(plugin, name, columns):
    table, parts = folds(plugin, name)
    found = pl.concat(softsense.predict(plugin, table[held][columns], model=model) for held, model in parts)
    return found[np.argsort(np.concatenate([held for held, _ in parts]))]


def boosted(x, y, parts):
    found = np.empty(len(y))
    for held, _ in parts:
        rest = np.delete(np.arange(len(y)), held)
        found[held] = HistGradientBoostingRegressor(random_state=0).fit(x[rest], y[rest]).predict(x[held])
    return found


def show_elements(title, found, truth):
    errors = [np.abs(np.asarray(found[name]) - truth[name].to_numpy()).mean() for name in ELEMENTS]
    line = f"{title:45}" + "".join(f"{error:8.4f}" for error in errors)
    if "carbon_low" in found:
        covered = truth["carbon"].is_between(found["carbon_low"], found["carbon_high"])
        line += f"   carbon covered {covered.mean():.0%}"
    print(line)


def elements():
    coals, parts = folds("coal_elements", "us_coals.csv")
    share = (1 - (coals["moisture"] + coals["ash"]) / 100).to_numpy()
    print(f"{'Mean absolute error':45}       C       H       N       O")
    for more in [], ["sulfur"], ["sulfur", "gross_cv"]:
        title = " + ".join(["proximate", *more])
        show_elements(title, held_out("coal_elements", "us_coals.csv", PROXIMATE + more), coals)
        x = coals[PROXIMATE + more].to_numpy() / share[:, None]
        rival = {name: boosted(x, coals[name].to_numpy() / share, parts) * share for name in ELEMENTS}
        show_elements("  gradient boosting, dry ash-free", rival, coals)
    same_rank = softsense.predict("coal_elements", coals)["rank"] == coals["rank"]
    asian = pl.read_csv(DATA / "china_india_coals.csv")
    show_elements("China and India, proximate", softsense.predict("coal_elements", asian[PROXIMATE]), asian)
    sheet = pl.read_excel(DATA / "air_dried_coals.xlsx")
    truth = sheet.rename({f"{name[0].upper()}ad": name for name in ELEMENTS})
    show_elements("air-dried sheet, all inputs", softsense.predict("coal_elements", sheet), truth)
    print(f"rank as the survey's: {same_rank.mean():.1%}")


def slagging():
    ashes, parts = folds("slagging", "ash_fusion.csv")
    bound = ashes["softening_temp"].str.starts_with(">").to_numpy()
    truth = ashes["softening_temp"].str.strip_prefix(">").cast(float).to_numpy()
    classes = np.digitize(truth, [1260, 1390])
    found = held_out("slagging", "ash_fusion.csv", OXIDES)
    by_ratio = 2 - np.digitize(found["base_acid_ratio"], [0.206, 0.4])
    risk = found["slagging_risk"].to_numpy()
    rivals = {
        "slagging": found["softening_temp"].to_numpy(),
        "five oxides": held_out("slagging", "ash_fusion.csv", OXIDES[:5])["softening_temp"].to_numpy(),
        "gradient boosting": boosted(ashes[OXIDES].to_numpy(), truth, parts),
    }
    for title, estimate in rivals.items():
        errors = np.where(bound, np.maximum(truth - estimate, 0), np.abs(truth - estimate))
        right = (np.digitize(estimate, [1260, 1390]) == classes).mean()
        print(f"{title:18} all {errors.mean():.1f} K, exact {errors[~bound].mean():.1f} K, class {right:.1%}")
    print(f"base-to-acid ratio: class {(by_ratio == classes).mean():.1%}")
    low, high = found["softening_temp_low"].to_numpy(), found["softening_temp_high"].to_numpy()
    print(f"covered {((low <= truth) & (truth <= high))[~bound].mean():.1%} of the exact results")
    print(f"Brier score of slagging_risk {np.mean((risk - (classes == 0)) ** 2):.3f}")


def efficiency():
    """The three ways, each with the measured heating value and sulfur, against the measured elements."""
    coals, _ = folds("coal_elements", "us_coals.csv")
    known = [*PROXIMATE, "sulfur", "gross_cv"]

    def run(elements, **settings):
        table = {name: coals[name] for name in known} | {name: elements[name] for name in ELEMENTS}
        return softsense.predict("boiler_efficiency", table | OPERATION, o2_basis="dry", **settings)

    measured = run(coals)
    ways = {
        "predicted elements": run(held_out("coal_elements", "us_coals.csv", known)),
        "short method": run(coals, method="short"),
    }
    answered = np.isfinite([found["efficiency"] for found in (measured, *ways.values())]).all(axis=0)
    print(f"{answered.sum()} of {len(coals)} coals; mean, 95th percentile and greatest difference, in points")
    for title, found in ways.items():
        for name in "efficiency", "efficiency_gross":
            errors = np.abs(found[name] - measured[name])[answered]
            print(
                f"{title:20}{name:18}{errors.mean():.3f} {np.quantile(errors, 0.95):.3f} {errors.max():.2f}"
            )


def speed():
    """Synthetic rows, each with a coal of its own."""
    usual = {"moisture": 10, "ash": 14, "volatile_matter": 30, "sulfur": 1, "net_cv": 24, **OPERATION}
    usual |= dict(zip(OXIDES, (50, 25, 12, 5, 1.5, 0.8, 1.7, 1), strict=True))
    random = np.random.default_rng(0)
    table = {name: value * random.normal(1, 0.02, 1_000_000) for name, value in usual.items()}
    row = {name: column[:1] for name, column in table.items()}
    for plugin in "coal_elements", "ignition", "slagging", "boiler_efficiency":
        settings = {"o2_basis": "dry"} if plugin == "boiler_efficiency" else {}
        softsense.predict(plugin, row, **settings)
        start = time.process_time()
        softsense.predict(plugin, table, **settings)
        middle = time.process_time()
        for _ in range(1000):
            softsense.predict(plugin, row, **settings)
        print(
            f"{plugin:18} million rows {middle - start:.2f} s, one row {time.process_time() - middle:.2f} ms"
        )


with SCRATCH:
    for part in sys.argv[2:] or ["elements", "slagging", "efficiency", "speed"]:
        {"elements": elements, "slagging": slagging, "efficiency": efficiency, "speed": speed}[part]()
