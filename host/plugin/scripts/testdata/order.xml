<?xml version="1.0"?>
<o:Order xmlns:o="urn:orders" id="7">
	<o:Name><![CDATA[Zoë & Co]]></o:Name>
	<Lines><Line sku="A"><Qty>2</Qty></Line><Note>fragile</Note><Line sku="B"><Qty>10</Qty></Line></Lines>
	<Empty/>
</o:Order>
