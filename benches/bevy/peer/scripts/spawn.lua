local spawn, insert_component, Transform = world.spawn, world.insert_component, types.Transform

function on_update()
  local transform = world.get_component(entity, Transform)
  for _ = 1, transform.translation.y do insert_component(spawn(), Transform, transform) end
end
