local translation = world.get_component(entity, types.Transform).translation

function on_update()
  translation.x = translation.x + 1
end
