package v1

// ConditionCertificatesApproved is False while a Machine's request for a serving certificate stays
// pending, or requests cannot be read. It is not part of Ready.
const ConditionCertificatesApproved = "CertificatesApproved"

// ReasonCertificatePending says that a request for a serving certificate does not match its Machine.
const ReasonCertificatePending = "CertificatePending"

// CertificateApproval says which requests for kubelet serving certificates Drover approves.
//
// +kubebuilder:validation:Enum=Verified;None
type CertificateApproval string

// The kinds of approval.
const (
	ApprovalVerified CertificateApproval = "Verified"
	ApprovalNone     CertificateApproval = "None"
)

// ServingCertificates is a cluster's policy for kubelet serving certificates.
type ServingCertificates struct {
	// Approval is Verified, the default, which approves requests that match a Machine and what its cloud
	// reports, or None, which leaves all requests alone.
	// +optional
	Approval CertificateApproval `json:"approval,omitempty"`

	// ExtraAddressRanges hold addresses that the cloud does not report, such as those of a VPN. Any Machine
	// may claim one of them, unless the cloud reports it for another Machine.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=49
	// +kubebuilder:validation:items:XValidation:rule="isCIDR(self)",message="must be an address range such as 10.8.0.0/16"
	// +listType=atomic
	// +optional
	ExtraAddressRanges []string `json:"extraAddressRanges,omitempty"`
}

// PendingCertificate is a request for a kubelet serving certificate that Drover has not approved.
type PendingCertificate struct {
	// Name of the CertificateSigningRequest.
	Name string `json:"name"`
	// Machine is the one whose Node made the request, if any.
	// +optional
	Machine string `json:"machine,omitempty"`
	// Reason says what does not match.
	Reason string `json:"reason"`
}
