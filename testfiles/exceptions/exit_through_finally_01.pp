program exit_through_finally_01;
{$mode objfpc}

function Answer: Integer;
begin
  try
    Exit(40);
  finally
    Inc(Result, 2);
  end;
end;

begin
  if Answer <> 42 then Halt(1);
end.
