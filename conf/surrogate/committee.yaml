# For classes: kernel machines and trees and, with many labels, networks
name: committee
