{ %CHECKASM %OPT=-O2 %CPU=x86_64 Division by a power of two needs no divide instruction. }
program sanity_checkasm_01;
{$mode objfpc}

// CHECK: EIGHTH{{.*}}:
// CHECK-NOT: div
// CHECK: shr{{[lq]}} $3
function Eighth(n: QWord): QWord;
begin
  Result := n div 8;
end;

begin
  if Eighth(80 + ParamCount) <> 10 then Halt(1);
end.
