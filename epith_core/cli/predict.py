"""`epith predict`."""

import click

from epith_core.cli.console import finish, model_option, progress_bar

scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Spread the images over this Dask cluster, which must see the same files."
)


@click.command()
@model_option
@scheduler_option
def predict(model: str | None, scheduler: str | None) -> None:
    """Predict every image in the workspace that lacks a prediction, and log metrics where there is a truth."""
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.models import choose_model
    from epith_core.workspace.predictions.cluster import predict_on_cluster
    from epith_core.workspace.predictions.outlining import lacking_prediction, predict_images

    workspace = Workspace.existing()
    chosen = choose_model(workspace, model)
    images = lacking_prediction(workspace, chosen)
    with workspace.database.write_ahead_log(), progress_bar("Predicting") as report:
        if scheduler:
            failures = predict_on_cluster(scheduler, workspace, chosen, images, report)
        else:
            failures = predict_images(workspace, chosen, images, report)
    click.echo(f"Predicted {len(images) - len(failures)} of {len(images)} images with {chosen.name}.")
    finish(failures)
