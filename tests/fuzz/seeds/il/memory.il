function total local_base self v_1 v_2
reserve 64
v_3 <- 0
for v_4 to v_2 step 1 do
  v_5 <- imul.1s32 v_4 4
  v_6 <- ld.1s32 v_1 v_5
  v_3 <- iadds.1s16 v_3 v_6
  st.1u8 v_3 v_4 0
done
printLn.1s32 v_3
