program several_errors_01;
const
  Limit = 10;
var
  flag: Boolean;
begin
  flag := 1; //~ ERROR Incompatible types
  Limit := 11;
  //~^ ERROR Variable identifier expected
end.
