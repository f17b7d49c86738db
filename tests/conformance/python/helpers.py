# case: can_fail
with fails(AssertionError, "want"): eq(e.tint, [0, 0, 0])
with fails(AssertionError, "did not fail"), fails(): pass
with fails(AssertionError, "another"), fails("another"): raise ValueError("a")
with fails(AssertionError, "KeyError"), fails(KeyError): raise ValueError("a")
