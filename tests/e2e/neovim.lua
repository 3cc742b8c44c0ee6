-- Edits the project in the current folder, and prints what Neovim's own client makes of the server's answers.
local function wait(condition)
  assert(vim.wait(60000, condition, 10), "timed out")
end
local function say(text)
  io.stdout:write(text, "\n")
end
local function line()
  return vim.fn.expand("%:t") .. ": " .. vim.api.nvim_get_current_line()
end

vim.cmd("filetype on | runtime filetype.lua")
dofile("init.lua")
vim.cmd.edit("src/shop.erl")
wait(function() return #vim.diagnostic.get(0) == 1 end)
local problem = vim.diagnostic.get(0)[1]
say(problem.code .. " " .. vim.api.nvim_buf_get_text(0, problem.lnum, problem.col, problem.end_lnum, problem.end_col, {})[1])

vim.api.nvim_win_set_cursor(0, { problem.lnum + 1, problem.col })
vim.lsp.buf.code_action({ apply = true })
wait(function() return #vim.diagnostic.get(0) == 0 end)
say(line())

vim.fn.search("sum")
vim.lsp.buf.rename("total")
wait(function() return line():find("total") end)
say(line())

-- Until then, the edit of the other buffer may still be waiting to be sent.
vim.cmd.wall()
vim.lsp.buf.definition()
wait(function() return line():find("^till") end)
say(line())

vim.fn.search("lists:\\zssum")
local hover = vim.lsp.buf_request_sync(0, "textDocument/hover", vim.lsp.util.make_position_params(0, "utf-16"), 60000)
say(select(2, next(hover)).result.contents.value:match("%-spec sum%(List%)"))

local client = vim.lsp.get_clients()[1]
client:stop()
wait(function() return #vim.lsp.get_clients() == 0 end)
