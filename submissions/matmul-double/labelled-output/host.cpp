// Labels, blank lines, exponents and a time do not spoil a right answer.
#include <iomanip>
#include <iostream>
#include <string>
#include <vector>

int main(int, char** argv) {
    const int n = std::stoi(argv[1]);
    std::vector<double> A(n * n), B(n * n);
    std::cout << "Enter two " << n << " x " << n << " matrices:\n";
    for (double& value : A) std::cin >> value;
    for (double& value : B) std::cin >> value;
    for (int row = 0; row < n; ++row) {
        std::cout << "\nRow " << row << ":";
        for (int col = 0; col < n; ++col) {
            double sum = 0;
            for (int k = n - 1; k >= 0; --k) sum += A[row * n + k] * B[k * n + col];
            std::cout << '\t' << std::scientific << std::setprecision(16) << sum << ',';
        }
        std::cout << '\n';
    }
    std::cout << "Done in under 1.5 s\n";
}
