import port

# case: a_lent_element_notices_a_reordering
def hold():
    global held
    port.wrecks = [port.Point(1, 0), port.Point(2, 0)]; held = port.wrecks[0]
def write(): held.y = 9

# case: a_task_waits_for_a_future
async def sail(height):
    try: return await yaga.wait(port.tide(height))
    except RuntimeError as error: return str(error)
