function on_update()
  local translation = me.transform.translation
  translation.x = translation.x + 1
end
