-- case: can_fail
fails(function() eq({ 1, { 2 } }, { 1, { 3 } }) end, "want")
fails(function() eq(e.tint, { 0, 0, 0 }) end, "want")
assert(not pcall(fails, function() end) and not pcall(fails, function() error("a") end, "another"))
