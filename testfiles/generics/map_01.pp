program map_01;
{$mode objfpc}{$H+}
uses fgl;
var
  ages: specialize TFPGMap<string, Integer>;
begin
  ages := specialize TFPGMap<string, Integer>.Create;
  ages.Sorted := True;
  ages['oak'] := 300;
  ages['birch'] := 60;
  if ages.Keys[0] <> 'birch' then Halt(1);
  if ages['oak'] <> 300 then Halt(2);
  ages.Free;
end.
