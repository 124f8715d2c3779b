"""Train networks of lookup tables, build them for an FPGA, and prove what they do.

Every command is one call here. Each is imported on first use, so that starting is quick.
"""

from lutsmith import lazy

_HOMES = {
    "InputError": "errors",
    "LutsmithError": "errors",
    "Network": "model",
    "load": "model",
    "save": "model",
    "LutClassifier": "train.estimators",
    "LutRegressor": "train.estimators",
    "bitstream": "workflows.bitstream",
    "control_eval": "workflows.control_eval",
    "control_train": "workflows.control_train",
    "control_verify": "workflows.control_verify",
    "doctor": "workflows.doctor",
    "evaluate": "workflows.predict",
    "export": "workflows.export",
    "flow": "workflows.flow",
    "import_model": "workflows.importing",
    "info": "workflows.info",
    "optimize": "workflows.optimize",
    "predict": "workflows.predict",
    "report": "workflows.report",
    "run": "workflows.run",
    "search": "workflows.search",
    "simulate": "workflows.simulate",
    "train_model": "workflows.train",
    "verify_bounds": "workflows.verify_actions",
    "verify_equal": "workflows.optimize",
    "verify_fair": "workflows.verify",
    "verify_local": "workflows.verify_local",
    "verify_monotone": "workflows.verify",
    "verify_noise": "workflows.verify_actions",
    "verify_robust": "workflows.verify",
    "verify_rule": "workflows.verify",
    "write_report": "workflows.page_files",
}

__all__ = list(_HOMES)
__getattr__ = lazy.importer(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
