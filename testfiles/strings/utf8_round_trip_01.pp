program utf8_round_trip_01;
var
  wide: UnicodeString;
begin
  wide := UnicodeString(WideChar($20AC)) + WideChar($D83D) + WideChar($DE00);
  if Length(UTF8Encode(wide)) <> 7 then Halt(1);
  if UTF8Decode(UTF8Encode(wide)) <> wide then Halt(2);
end.
