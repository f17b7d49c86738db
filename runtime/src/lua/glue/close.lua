-- In Lua 5.5, a coroutine that closes itself jumps to its resumer, past any Rust frames. So this
-- allows it only where the coroutine could yield, which means that there are no such frames.
local coroutine = ...
local close, running, isyieldable = coroutine.close, coroutine.running, coroutine.isyieldable
local error, select, rawequal = error, select, rawequal

function coroutine.close(...)
  local own, is_main = running()
  if not (is_main or isyieldable()) and (select("#", ...) == 0 or rawequal(..., own)) then
    error("cannot close a running coroutine from inside a function that Rust or C called", 2)
  end
  return close(...)
end
