// %CHECKASM %OPT=-O2
// CHECK: answer:
// CHECK: {{[$#]?}}5050
int answer(void) {
    int last = 100;
    return last * (last + 1) / 2;
}

int main(void) { return answer() != 5050; }
