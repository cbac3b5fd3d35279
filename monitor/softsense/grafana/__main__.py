"""`python -m softsense.grafana FOLDER` writes the provisioned dashboards and alert rules."""

from pathlib import Path

import typer

from softsense.grafana.board import as_json
from softsense.grafana.rules import alert_rules
from softsense.grafana.standard import BOARDS


def write_provisioning(folder: Path) -> None:
    """Write the standard dashboards and the alert rules under FOLDER."""
    documents = {f"dashboards/{build.__name__}.json": build() for build in BOARDS}
    documents["provisioning/alerting/softsense.json"] = alert_rules()
    for name, document in documents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_json(document))


if __name__ == "__main__":
    typer.run(write_provisioning)
