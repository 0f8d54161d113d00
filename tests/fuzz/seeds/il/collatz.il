function collatz local_base self v_1 v_2
# num statements = 4
for v_3 to v_2 step 2 do
  print.1s32 v_3
done
v_4 <- 0
while igtr.1s32 v_1 1 do
  v_5 <- iand.1s32 v_1 1
  if v_5 then
    v_1 <- imul.1s32 v_1 3
    v_1 <- iadd.1s32 v_1 1
  else
    v_1 <- ishr.1s32 v_1 1
  fi
  v_4 <- iadd.1s32 v_4 1
done
do
  printSep
  v_6 <- v_4
  v_4 <- idiv.1s32 v_4 10
  print.1s32 v_6
while v_4
