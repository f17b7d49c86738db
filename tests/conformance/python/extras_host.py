# Each case sets the scene for the function of its name in tests/suite/extras.rs.
import extras as x

# case: methods_named_like_handle_operations
class Sub(x.Awkward):
    def destroy(self): return super().destroy() + "!"
sub = Sub()

# case: interface_handles
class Doubler(x.Counter):
    def step(self, by): self.count *= by; return self.count
watch, scripted = x.Watch(), Doubler()

# case: object
from types import SimpleNamespace
store = x.Store(); store.held = SimpleNamespace(double=lambda n: n * 2); store.note = [1, "a"]

# case: foreign_type
span = x.Span(2, 5)

# case: script_raises
def locked(value): raise x.Locked(9)
def refuse(): x.twice(locked, 1)
