program finally_order_01;
{$mode objfpc}{$H+}
uses SysUtils;
var
  trail: string = '';
begin
  try
    try
      raise EConvertError.Create('a');
    finally
      trail := trail + 'f';
    end;
  except
    on EDivByZero do Halt(1);
    on e: Exception do trail := trail + e.Message;
  end;
  if trail <> 'fa' then Halt(2);
end.
