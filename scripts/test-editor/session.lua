-- Someone's first minute with the server, in fixtures/editor. Nothing is saved.

local function wait(what, condition)
  if not vim.wait(60000, condition, 10) then
    error(("never saw %s; the diagnostics are %s"):format(what, vim.inspect(vim.diagnostic.get())))
  end
  print("ok: " .. what .. "\n")
end

local function finding(rule)
  return vim.iter(vim.diagnostic.get(0)):find(function(it) return it.code == rule end)
end

local function keys(typed)
  vim.api.nvim_feedkeys(vim.keycode(typed), "ntx", false)
end

local function act(diagnostic, title)
  vim.api.nvim_win_set_cursor(0, { diagnostic.lnum + 1, diagnostic.col })
  vim.lsp.buf.code_action({ apply = true, filter = function(it) return vim.startswith(it.title, title) end })
end

local function text_of(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), "\n")
end

vim.o.showmode = false
vim.cmd.edit("helper.py")
wait("the saved file's finding", function() return finding("unordered-in-prefix") ~= nil end)
assert(not finding("clock-in-prefix"))

keys("5GA + str(datetime.now())<Esc>")
wait("the clock that was typed", function() return finding("clock-in-prefix") ~= nil end)
local clock = finding("clock-in-prefix")
local underlined = vim.api.nvim_buf_get_text(0, clock.lnum, clock.col, clock.end_lnum, clock.end_col, {})
assert(underlined[1] == "datetime.now()", underlined[1])
local path = clock.user_data.lsp.relatedInformation
assert(vim.endswith(path[#path].location.uri, "/desk.py"), vim.inspect(path))

act(finding("unordered-in-prefix"), "Fix")
wait("the quick fix take effect", function() return not finding("unordered-in-prefix") end)
assert(text_of(0):find('", ".join(sorted(free))', 1, true), text_of(0))

vim.cmd.split("desk.py")
wait("the server attach to the call's file", function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)
keys("7Gfm")
vim.lsp.buf.hover()
wait("a hover window", function() return vim.b.lsp_floating_preview ~= nil end)
local map = text_of(vim.api.nvim_win_get_buf(vim.b.lsp_floating_preview))
print(map .. "\n")
assert(map:find("a clock: datetime%.now%(%) +helper%.py:5  ◀ reuse ends here"), map)

vim.cmd.buffer("helper.py")
act(finding("clock-in-prefix"), "Ignore")
wait("the clock ignored", function() return not finding("clock-in-prefix") end)
assert(text_of(0):find("    # prefixlint: ignore[clock-in-prefix] ", 1, true), text_of(0))

local client = vim.lsp.get_clients()[1]
client:stop()
wait("the server end", function() return client.rpc.is_closing() end)
