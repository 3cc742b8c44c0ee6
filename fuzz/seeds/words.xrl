Definitions.
D = [0-9]
Rules.
{D}+(\.{D}*)? : {token, {number, TokenLoc, TokenChars}}.
"([^"\\]|\\.)*"|\x{20AC} : {end_token, {string, TokenLine}, "x"}.
[\s\t\n]+ : skip_token.
Erlang code.
