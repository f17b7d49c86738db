-- A coroutine that closes itself jumps straight to its resumer, past every `pcall` and so past
-- the Rust calls that it is in. Where it could yield, there are none.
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
