int main(void) {
    return missing; //~ ERROR undeclared
}
