"""Azure with no CycleCloud: `driver` runs on the controller, `reconcile`, `bootstrap` and `destroy` on the control node."""
