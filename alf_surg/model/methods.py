"""The methods, by the names that `fit` and a config know them by."""

from alf_surg.paper.method import PaperMethod
from alf_surg.stages import Method
from alf_surg.workflow.method import WorkflowMethod

METHODS: dict[str, Method] = {"workflow": WorkflowMethod(), "paper": PaperMethod()}
