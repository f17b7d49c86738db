local Transform = types.Transform

function on_update()
  for _, result in ipairs(world.query():component(Transform):build()) do
    local translation = result:components()[1].translation
    translation.x = translation.x + 1
  end
end
