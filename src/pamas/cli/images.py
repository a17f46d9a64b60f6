"""`pamas images`."""

from pamas.cli.options import Brokers, Config
from pamas.cli.serving import MetricsPort, ServeShadow, Verbose, serve
from pamas.settings import load_settings


def images(
    brokers: Brokers = None,
    metrics_port: MetricsPort = None,
    verbose: Verbose = False,
    shadow: ServeShadow = False,
    config: Config = None,
) -> None:
    """Fetch and hash posts' images for the workers on Kafka. Start more to share the load."""
    from pamas.stream.services.images import run_image_service

    metrics = {"port": metrics_port}
    settings = load_settings(config, brokers=brokers, metrics=metrics, shadow=shadow or None)
    serve(run_image_service(settings), verbose)
