Nonterminals sum sums.
Terminals '+' '-' ',' integer.
Rootsymbol sums.
Left 100 '+'.
Unary 200 '-'.
Expect 0.
sums -> sum : ['$1'].
sums -> sum ',' sums : ['$1' | '$3'].
sum -> sum '+' sum : add('$1', '$3').
sum -> '-' integer : -element(3, '$2').
sum -> '$empty' : 0.
Erlang code.
add(A, B) -> A + B.
