/** Money that a customer pays, or gets back. */
export interface Payment {
  /** What it is for. The gateway charges and refunds each reference once, however often it is sent. */
  reference: string;
  amount: number;
  currency: string;
}

/** The company that moves the money. `config/providers.ts` chooses the implementation. */
export interface PaymentGateway {
  /** Charges the customer's card. For a reference that it has already, it gives the earlier charge. */
  charge(payment: Payment): Promise<Payment>;

  /** Sends a refund. For a reference that it has already, it gives the earlier payment. */
  refund(payment: Payment): Promise<Payment>;

  /** The refund with this reference, if the gateway has had one. */
  find(reference: string): Promise<Payment | undefined>;
}
