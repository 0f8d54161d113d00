  task put_text(input [8*40-1:0] text);
    integer length;
    begin
      length = 0;
      while (text >> 8 * length != 0) length = length + 1;
      while (length > 0) begin
        length = length - 1;
        put(text[8*length+:8]);
      end
    end
  endtask

  // Prints the low bits of a value.
  task put_integer(input [127:0] value, input integer bits, input is_signed);
    reg [127:0] magnitude;
    reg [8*40-1:0] text;
    begin
      magnitude = value;
      if (is_signed && value[bits-1]) begin
        put("-");
        magnitude = -value;
      end
      magnitude = magnitude & ~({128{1'b1}} << bits);
      $sformat(text, "%0d", magnitude);
      put_text(text);
    end
  endtask

  // The fewest digits that read back as a float, by the method of Steele and White. The float is
  // `rest / scale`, and all from `below` under it to `above` over it would round to it.
  reg [1099:0] rest, scale, below, above;
  reg [63:0] digits;
  integer digit_count, point;  // The float is 0.DIGITS times 10 to the power `point`.

  function [1099:0] tenfold(input [1099:0] value);
    tenfold = (value << 3) + (value << 1);
  endfunction

  // The float is `significand` times 2 to the power `exponent`.
  task find_digits(input [52:0] significand, input integer exponent, input is_power_of_two);
    reg even, round_down, round_up;
    begin
      even = !significand[0];
      scale = 4;
      above = 2;
      rest = {significand, 2'b00};
      if (exponent < 0) scale = scale << -exponent;
      else begin
        above = above << exponent;
        rest = rest << exponent;
      end
      below = above >> is_power_of_two;
      for (point = 0; rest + above + even > scale; point = point + 1) scale = tenfold(scale);
      {digits, digit_count, round_down, round_up} = 0;
      while (!round_down && !round_up) begin
        rest = tenfold(rest);
        below = tenfold(below);
        above = tenfold(above);
        if (digit_count == 0 && rest + above + even <= scale) point = point - 1;
        else begin
          for (digits = 10 * digits; rest >= scale; digits = digits + 1) rest = rest - scale;
          digit_count = digit_count + 1;
          round_down = rest < below + even;
          round_up = rest + above + even > scale;
        end
      end
      // This never carries, since a digit of 9 that could round up would have ended the digits sooner.
      if (round_up && (!round_down || rest << 1 >= scale)) digits = digits + 1;
    end
  endtask

  // Prints as the simulator does. A result always has a point or an exponent, and a print never has an exponent.
  task put_float(input [63:0] value, input is_double, input is_result);
    reg [51:0] fraction;
    reg [8*40-1:0] text;
    reg is_special, has_exponent;
    integer biased, place, whole;
    begin
      fraction = is_double ? value[51:0] : value[22:0];
      biased = is_double ? value[62:52] : value[30:23];
      is_special = biased == (is_double ? 2047 : 255);
      if ((is_double ? value[63] : value[31]) && !(is_special && fraction != 0)) put("-");
      if (is_special) put_text(fraction == 0 ? "inf" : is_result ? "nan" : "NaN");
      else if (biased == 0 && fraction == 0) put_text(is_result ? "0.0" : "0");
      else begin
        place = biased + (biased == 0 ? 1 : 0) - (is_double ? 1075 : 150);
        find_digits(fraction | {52'd0, biased != 0} << (is_double ? 52 : 23), place, fraction == 0);
        $sformat(text, "%0d", digits);
        has_exponent = is_result && (point > 16 || point < -3);
        whole = has_exponent ? 1 : point;
        // Digit 0 is the first that is significant, and zeros stand outside the digits.
        place = whole > 0 ? 0 : whole - 1;
        while (place < digit_count || place < whole + (is_result && !has_exponent ? 1 : 0)) begin
          if (place == whole) put(".");
          put(place >= 0 && place < digit_count ? text[8*(digit_count-1-place)+:8] : "0");
          place = place + 1;
        end
        if (has_exponent) begin
          put("e");
          put_integer(point - 1, 32, 1);
        end
      end
    end
  endtask

  function [31:0] half_to_float(input [15:0] half);
    reg [10:0] significand;
    reg [7:0] biased;
    begin
      significand = {half[14:10] != 0, half[9:0]};
      biased = half[14:10] == 31 ? 255 : significand == 0 ? 0 : half[14:10] == 0 ? 113 : half[14:10] + 112;
      while (significand != 0 && !significand[10]) begin
        significand = significand << 1;
        biased = biased - 1;
      end
      half_to_float = {half[15], biased, significand[9:0], 13'd0};
    end
  endfunction
