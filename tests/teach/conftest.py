from tests.inference.conftest import default_model, one_thread, untrained

__all__ = ["default_model", "one_thread", "untrained"]
