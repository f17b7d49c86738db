local get_component, Transform = world.get_component, types.Transform

function on_update()
  local translation = get_component(entity, Transform).translation
  translation.x = translation.x + 1
end
