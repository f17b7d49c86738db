local function chain(make)
  local first = make()
  local last = first
  for _ = 2, 100000 do last.target = make(); last = last.target end
  return first, last
end

-- case: ten_thousand_cleared
for n = 1, 10000 do w:add(Orc(n)) end
collect(); eq(live(), 10001)
w:clear(); collect(); eq(live(), 1)

-- case: chain_dropped
local first = chain(function() return Entity("link") end)
collect(); eq(live(), 100001)
first = nil; collect(); eq(live(), 1)

-- case: chain_of_subclasses_collected
local first = chain(function() return Orc(1) end)
yaga.collect(); eq(live(), 100001)
first = nil; yaga.collect(); eq(live(), 1)

-- case: ring_collected
do local first, last = chain(function() return Entity("link") end); last.target = first end
yaga.collect(); eq(live(), 1)

-- case: memory_stays_flat
function churn(count)
  for n = 1, count do w:add(Orc(n)) end
  w:tick(1); w:clear()
end

-- case: shared_lists_do_not_multiply
local list = {}
for _ = 1, 40 do list = { list, list } end
fails(function() game.echo(list) end, "over 1048576 lists and maps")
