from support.fault_run import fault_run


def test_a_stormy_run_ends_like_a_calm_one(tmp_path):
    compared = fault_run(tmp_path, 30_000)
    assert compared["boiler_efficiency"] + compared["water_cut"] > 28_000
    assert min(compared[name] for name in ("boiler_efficiency_revised", "model_health", "alarms")) > 0
