from ._engine.invariants import always as always
from ._errors import SimulationError as SimulationError
from ._faults.faults import Faults as Faults
from ._models import (
    Call as Call,
    FunctionModel as FunctionModel,
    ModelRequest as ModelRequest,
    ScriptedModel as ScriptedModel,
)
from ._recording import Recording as Recording
from ._search.failures import SimulationFailure as SimulationFailure
from ._search.reports import Report as Report
from ._search.seeds import explore as explore, simulate as simulate
from ._search.sweeps import (
    cancel_everywhere as cancel_everywhere,
    cancel_twice_everywhere as cancel_twice_everywhere,
    crash_everywhere as crash_everywhere,
    deadline_everywhere as deadline_everywhere,
)
from ._trace import Trace as Trace, TraceEvent as TraceEvent
from ._trees import random_agent as random_agent
from ._whatif.given.distributions import Distribution as Distribution
from ._whatif.given.profiles import (
    ModelProfile as ModelProfile,
    People as People,
    ToolProfile as ToolProfile,
)
from ._whatif.report.forecast import Forecast as Forecast
from ._whatif.study import WhatIf as WhatIf
