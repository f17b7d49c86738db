-- What the stubs of `port.idl` must accept. It also runs.

local port = require "port"
local yaga = require "yaga"

local ship = port.Ship("ark")
assert(port.Ship():hail() .. ship:hail(2) == "raftarkark")
assert(ship:dock("a") == "a None")
assert(port.kind(1) .. port.kind(1.5) .. port.kind("a") == "integerfloata")
assert(port.kind(port.Tanker()) .. port.kind(true, false) == "tankerpair")

ship.options = port.grow({ tags = { "a" }, colour = "red" })
assert(ship.options.size == 2)
ship.route = { port.Point(1, 2), port.Point { x = 3, y = 4 } }
ship.cargo = { 1 }
assert(ship.cargo[1] == 1)

function on_update(step)
  yaga.wait(port.tide(step))
  return step + #me
end
