from recframework.models.builds import Blob, Learning, ListSet, Recommendation, Run, Task
from recframework.models.control import Control, Problem, Retention, TableSize
from recframework.models.experiments import Arm, Experiment, Participant
from recframework.models.history import Erasure, Interaction, ScannedPage, Visitor
from recframework.models.items import Amendment, Attribute, Facet, Import, Item, OtherKey
from recframework.models.pages import Audience, Evaluation, Overview, Preview
from recframework.models.placements import Fallback, Placement, Rule
from recframework.models.sales import Click, DailyCount, Exposure, KeptSale, Receipt
from recframework.models.strategies import Extractor, Part, Strategy

__all__ = [
    "Amendment",
    "Arm",
    "Attribute",
    "Audience",
    "Blob",
    "Click",
    "Control",
    "DailyCount",
    "Erasure",
    "Evaluation",
    "Experiment",
    "Exposure",
    "Extractor",
    "Facet",
    "Fallback",
    "Import",
    "Interaction",
    "Item",
    "KeptSale",
    "Learning",
    "ListSet",
    "OtherKey",
    "Overview",
    "Part",
    "Participant",
    "Placement",
    "Preview",
    "Problem",
    "Receipt",
    "Recommendation",
    "Retention",
    "Rule",
    "Run",
    "ScannedPage",
    "Strategy",
    "TableSize",
    "Task",
    "Visitor",
]
