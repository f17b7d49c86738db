local port = require "port"

-- case: a_lent_element_notices_a_reordering
function hold() port.wrecks = { port.Point(1, 0), port.Point(2, 0) }; held = port.wrecks[1] end
function write() held.y = 9 end

-- case: a_task_waits_for_a_future
function sail(height) return (select(2, pcall(yaga.wait, port.tide(height)))) end
