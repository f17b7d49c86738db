-- Lua does not verify bytecode, and bad bytecode can crash the host. So every way to load a
-- chunk accepts only source text.
local load, loadfile, error, package = load, loadfile, error, package
local searchpath = package.searchpath

function _G.load(chunk, name, _, ...)
  return load(chunk, name, "t", ...)
end

function _G.loadfile(path, _, ...)
  return loadfile(path, "t", ...)
end

function _G.dofile(path)
  local chunk, problem = loadfile(path, "t")
  if not chunk then error(problem, 0) end
  return chunk()
end

-- Lua's own search for files comes after `package.preload` and the host's loader.
package.searchers[3] = function(name)
  local path, tried = searchpath(name, package.path)
  if not path then return tried end
  local chunk, problem = loadfile(path, "t")
  if not chunk then error(problem, 0) end
  return chunk, path
end

-- The process is the game's. This is an error, as Python's `sys.exit` is.
function os.exit()
  error("os.exit: a script cannot end the host's process", 2)
end
