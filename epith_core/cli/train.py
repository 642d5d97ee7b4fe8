"""`epith train`."""

from typing import Any

import click

from epith_core.cli.console import finish, progress_bar


@click.command()
@click.option("--name", required=True, help="For the new model.")
@click.option(
    "--from",
    "parent",
    metavar="M",
    help="The model to fine-tune; by default, the current one. `accurate` learns most from few images.",
)
@click.option("--recipe", metavar="R", help="Train a new network instead, such as epithnet-64-paper.")
@click.option("--minutes", type=float, default=5.0, show_default=True, help="The time to learn for.")
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True)
@click.option("--loss", help="bce-dice, bce, l1, l2, log-cosh or border-bce.")
@click.option("--colour-space", "colour_spaces", multiple=True, help="rgb, lab, hsv or ycrcb; repeat it to combine.")
@click.option("--learning-rate", type=float)
@click.option("--model-mpp", "microns_per_pixel", type=float, metavar="X", help="The scale that the model works at.")
@click.option("--min-darkness", type=click.FloatRange(0, 1), help="Paler epithelium than this counts as other.")
def train(name: str, parent: str | None, colour_spaces: tuple[str, ...], **settings: Any) -> None:
    """Train a model on the workspace's approved truth, and compare it with the one it started from.

    The current model stays current. After an interruption, the same command goes on from its last checkpoint.
    """
    if parent and settings["recipe"]:
        raise click.UsageError("Give --from or --recipe, not both.")
    from epith_core.networks.shipped import ACCURATE_MODEL, DEFAULT_MODEL
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.models import choose_model
    from epith_core.workspace.training.comparison import compare
    from epith_core.workspace.training.job import claim_name
    from epith_core.workspace.training.request import TrainingRequest, training_data
    from epith_core.workspace.training.retrain import predict_held_out, retrain

    workspace = Workspace.existing()
    claim_name(workspace, name)
    baseline, data = choose_model(workspace, parent), training_data(workspace)
    request = TrainingRequest(name, baseline.name, colour_spaces=list(colour_spaces), **settings)
    click.echo(data.describe())
    if not (parent or request.recipe) and baseline.name == DEFAULT_MODEL:
        click.echo(f"Starting from {DEFAULT_MODEL}. --from {ACCURATE_MODEL} learns more, and gives a slower model.")
    with progress_bar(f"Training {name}") as report:
        trained = retrain(workspace, request, data, report)
        failures = predict_held_out(workspace, [trained, baseline], data, report)
    comparison = compare(workspace, trained, baseline)
    click.echo("\n".join(comparison.verdict()))
    for row in comparison.worse.itertuples():
        click.echo(f"  {row.image}: {row.baseline:.3f} to {row.new:.3f}")
    click.echo(f"Saved as {trained.name}. `epith models use` switches to it.")
    finish(failures)
